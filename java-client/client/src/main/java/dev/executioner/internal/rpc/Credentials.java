package dev.executioner.internal.rpc;

import dev.executioner.internal.Errors;
import io.grpc.ChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import io.grpc.TlsChannelCredentials;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;

/**
 * What opens a server, and how to know it. Files are read for each connection, so they can be
 * rotated.
 */
public final class Credentials {
  public static final Credentials NONE = new Credentials(null, null, null, null, null, false);

  private final String token;
  private final Path tokenFile;
  private final Path authority;
  private final Path certificate;
  private final Path key;
  private final boolean allowsPlaintext;

  /** Any but the last may be null. */
  public Credentials(
      String token,
      Path tokenFile,
      Path authority,
      Path certificate,
      Path key,
      boolean allowsPlaintext) {
    if ((certificate == null) != (key == null)) {
      throw Errors.invalid("a client certificate and its key go together");
    }
    this.token = token;
    this.tokenFile = tokenFile;
    this.authority = authority;
    this.certificate = certificate;
    this.key = key;
    this.allowsPlaintext = allowsPlaintext;
  }

  /** Empty if there is none. No message ever quotes it. */
  String token() {
    String text;
    try {
      text =
          (tokenFile != null
                  ? Files.readString(tokenFile, StandardCharsets.ISO_8859_1)
                  : Objects.requireNonNullElse(token, ""))
              .strip();
    } catch (IOException e) {
      throw Errors.invalid("cannot read the token file: " + e);
    }
    if (text.length() > 4096 || text.chars().anyMatch(each -> each < '!' || each > '~')) {
      throw Errors.invalid("a token must be one word of printable ASCII");
    }
    return text;
  }

  /** Beyond loopback TLS is the default, so that a token is never sent in the clear by mistake. */
  ChannelCredentials forTcp(boolean isLoopback) {
    if (authority == null && certificate == null && (isLoopback || allowsPlaintext)) {
      return InsecureChannelCredentials.create();
    }
    try {
      TlsChannelCredentials.Builder tls = TlsChannelCredentials.newBuilder();
      if (authority != null) {
        tls.trustManager(authority.toFile());
      }
      return (certificate == null ? tls : tls.keyManager(certificate.toFile(), key.toFile()))
          .build();
    } catch (IOException e) {
      throw Errors.invalid("cannot read a file for TLS: " + e.getMessage());
    }
  }
}
