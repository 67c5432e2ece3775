use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use super::{Output, assert_holds, fnsmith, root, run};

/// A plugin project from `plugin new`, outside the checkout.
pub(crate) struct Project {
    pub(crate) dir: PathBuf,
    _outside: tempfile::TempDir,
}

impl Project {
    /// It is named `team-LANGUAGE`.
    pub(crate) fn new(language: &str) -> Self {
        Self::named(&format!("team-{language}"), language)
    }

    /// Rust projects share one target folder, so two of one name would overwrite each other's module.
    pub(crate) fn named(name: &str, language: &str) -> Self {
        let outside = tempfile::tempdir().unwrap();
        run(fnsmith(&format!("plugin new {name} --lang {language}")).current_dir(&outside), "").ok();
        Self { dir: outside.path().join(name), _outside: outside }
    }

    /// The same, once its own case has passed.
    pub(crate) fn tested(language: &str) -> Self {
        let project = Self::new(language);
        assert_holds(&project.fnsmith("plugin test").ok(), &["1 passed, 0 failed"]);
        project
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = fnsmith(arguments);
        command.current_dir(&self.dir);
        command
    }

    pub(crate) fn fnsmith(&self, arguments: &str) -> Output {
        run(&mut self.command(arguments), "")
    }

    /// Runs one of the language's own tools.
    pub(crate) fn tool(&self, program: &str, arguments: &str) -> Output {
        let mut command = Command::new(program);
        command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("plugins"));
        run(command.args(arguments.split(' ')).current_dir(&self.dir), "")
    }

    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.dir.join(file)).unwrap()
    }

    pub(crate) fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        let path = self.dir.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Puts a file of the repository in the place of one of its own.
    pub(crate) fn replace(&self, file: &str, with: &str) {
        self.write(file, fs::read(root().join(with)).unwrap());
    }
}
