package parts;

import java.util.Map;
import org.apache.pulsar.functions.api.Record;
import org.apache.pulsar.io.core.Sink;
import org.apache.pulsar.io.core.SinkContext;
import org.slf4j.Logger;

/** A sink that logs each message after the "prefix" in its config. */
public final class Print implements Sink<String> {
  private Logger log;
  private String prefix;

  @Override
  public void open(Map<String, Object> config, SinkContext context) {
    log = context.getLogger();
    prefix = (String) config.get("prefix");
  }

  @Override
  public void write(Record<String> message) {
    log.info("{}{}", prefix, message.getValue());
    message.ack();
  }

  @Override
  public void close() {}
}
