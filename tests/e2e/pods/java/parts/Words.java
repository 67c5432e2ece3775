package parts;

import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.pulsar.functions.api.Record;
import org.apache.pulsar.io.core.Source;
import org.apache.pulsar.io.core.SourceContext;

/** A source that sends each of the "words" in its config once. */
public final class Words implements Source<String> {
  private final BlockingQueue<String> unsent = new LinkedBlockingQueue<>();

  @Override
  public void open(Map<String, Object> config, SourceContext context) {
    for (Object word : (List<?>) config.get("words")) {
      unsent.add((String) word);
    }
    context.getLogger().info("sending {} words", unsent.size());
  }

  @Override
  public Record<String> read() throws InterruptedException {
    String word = unsent.take();
    return () -> word;
  }

  @Override
  public void close() {}
}
