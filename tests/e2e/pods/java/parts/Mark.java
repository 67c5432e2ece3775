package parts;

import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.functions.api.Context;
import org.apache.pulsar.functions.api.Function;

/** Adds the "mark" of its config and the variable "REGION" to an encrypted word. */
public final class Mark implements Function<String, String> {
  @Override
  public String process(String word, Context context) {
    Message<?> message = context.getCurrentRecord().getMessage().orElseThrow();
    if (message.getEncryptionCtx().isEmpty()) {
      return word + " was not encrypted";
    }
    context.getLogger().info("marking {}", word);
    Object mark = context.getUserConfigValue("mark").orElseThrow();
    return word + " " + mark + " " + System.getenv("REGION");
  }
}
