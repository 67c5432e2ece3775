package parts;

import java.util.Collection;
import java.util.stream.Collectors;
import org.apache.pulsar.functions.api.Record;
import org.apache.pulsar.functions.api.WindowContext;
import org.apache.pulsar.functions.api.WindowFunction;

/** Makes one message of those in a window. */
public final class Join implements WindowFunction<String, String> {
  @Override
  public String process(Collection<Record<String>> window, WindowContext context) {
    context.getLogger().info("joining {} messages", window.size());
    return window.stream().map(Record::getValue).collect(Collectors.joining(" + "));
  }
}
