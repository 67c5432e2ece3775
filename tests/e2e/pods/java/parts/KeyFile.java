package parts;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.pulsar.client.api.CryptoKeyReader;
import org.apache.pulsar.client.api.EncryptionKeyInfo;

/** Reads the key at the "path" in its config, which is the only one that its pod has. */
public final class KeyFile implements CryptoKeyReader {
  private static final long serialVersionUID = 1;

  private final String path;

  public KeyFile(Map<String, Object> config) {
    path = (String) config.get("path");
  }

  @Override
  public EncryptionKeyInfo getPublicKey(String name, Map<String, String> metadata) {
    return read();
  }

  @Override
  public EncryptionKeyInfo getPrivateKey(String name, Map<String, String> metadata) {
    return read();
  }

  private EncryptionKeyInfo read() {
    try {
      return new EncryptionKeyInfo(Files.readAllBytes(Path.of(path)), Map.of());
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }
}
