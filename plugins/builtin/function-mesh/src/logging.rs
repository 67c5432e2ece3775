//! The log configuration of the Java and Python runtimes.

use fnsmith_container::shell::quote;
use fnsmith_sdk::{Value, json};

use crate::{
    connection::volume_name,
    spec::{Language, Log, Package},
};

const JAVA_PATTERN: &str = "%d{ISO8601_OFFSET_DATE_TIME_HHMM} [%t] %-5level %logger{36} - %msg%n";

pub(crate) struct LogFile<'a> {
    language: &'static str,
    name: &'static str,
    /// Written at start, unless the Function names a ConfigMap.
    content: String,
    log: &'a Log,
}

pub(crate) fn java_level(log: &Log) -> String {
    if ["", "panic"].contains(&&*log.level) { "INFO".into() } else { log.level.to_uppercase() }
}

pub(crate) fn go_level(log: &Log) -> &str {
    if ["", "off", "all"].contains(&&*log.level) { "info" } else { &log.level }
}

fn java_xml(level: &str) -> String {
    format!(
        "<Configuration>\n  <Appenders>\n    <Console name=\"Console\" target=\"SYSTEM_OUT\">\n      \
         <PatternLayout pattern=\"{JAVA_PATTERN}\"/>\n    </Console>\n  </Appenders>\n  <Loggers>\n    \
         <Root level=\"{level}\"><AppenderRef ref=\"Console\"/></Root>\n  </Loggers>\n</Configuration>\n"
    )
}

fn java_yaml(level: &str) -> String {
    format!(
        "Configuration:\n  Appenders:\n    Console:\n      name: Console\n      target: SYSTEM_OUT\n      \
         PatternLayout:\n        pattern: \"{JAVA_PATTERN}\"\n  Loggers:\n    Root:\n      level: \"{level}\"\n      \
         AppenderRef:\n        ref: Console\n"
    )
}

fn python_ini(log: &Log) -> String {
    let levels = [("debug", "DEBUG"), ("warn", "WARNING"), ("error", "ERROR"), ("fatal", "CRITICAL")];
    let level = levels.into_iter().find(|(name, _)| *name == log.level).map_or("INFO", |(_, level)| level);
    format!(
        "[loggers]\nkeys=root\n[handlers]\nkeys=stdout\n[formatters]\nkeys=line\n\
         [logger_root]\nlevel={level}\nhandlers=stdout\n\
         [handler_stdout]\nclass=logging.StreamHandler\nlevel={level}\nformatter=line\nargs=(sys.stdout,)\n\
         [formatter_line]\nformat=[%(asctime)s] [%(levelname)s] %(filename)s:%(lineno)d %(message)s\n\
         datefmt=%Y-%m-%d %H:%M:%S %z\n"
    )
}

impl<'a> LogFile<'a> {
    pub(crate) fn of(&Package { language, log, .. }: &Package<'a>) -> Option<Self> {
        let (language, name, content) = match language {
            Language::Java(_) if log.file_type == "yaml" => {
                ("java", "java_instance_log4j.yaml", java_yaml(&java_level(log)))
            }
            Language::Java(_) => ("java", "java_instance_log4j.xml", java_xml(&java_level(log))),
            Language::Python => ("python", "python_instance_logging.ini", python_ini(log)),
            Language::Go => return None,
        };
        Some(Self { language, name, content, log })
    }

    fn dir(&self) -> String {
        format!("/pulsar/conf/{}-log", self.language)
    }

    pub(crate) fn path(&self) -> String {
        format!("{}/{}", self.dir(), self.name)
    }

    pub(crate) fn steps(&self) -> Vec<String> {
        let mut steps = Vec::new();
        if self.language == "python" {
            // The runtime would override the configured level. In some images the file is read-only.
            steps.push(r"{ sed -i 's/^  Log\.setLevel/#&/' /pulsar/instances/python-instance/log.py || true; }".into());
            steps.push("mkdir -p logs/functions".into());
        }
        if self.log.log_config.is_none() {
            steps.extend([
                format!("mkdir -p {}", self.dir()),
                format!("printf %s {} > {}", quote(&self.content), self.path()),
            ]);
        }
        steps
    }

    /// The volume and the mount of the Function's own config.
    pub(crate) fn mounted(&self) -> Option<(Value, Value)> {
        let config = self.log.log_config.as_ref()?;
        let name = volume_name([&config.name, &format!("{}-log-conf", self.language)]);
        let volume = json!({"name": name, "configMap": {"name": config.name, "items": [{"key": config.key, "path": self.name}]}});
        Some((volume, json!({"name": name, "mountPath": self.dir()})))
    }
}
