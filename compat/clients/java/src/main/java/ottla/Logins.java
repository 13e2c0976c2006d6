package ottla;

import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerTokenCallback;
import ottla.Driver.Login;

/** Turns a login into settings, and hands the library its token when it asks. */
public final class Logins implements AuthenticateCallbackHandler {
  private static final long HOUR_MS = 3_600_000;
  private Token token;

  record Token(
      String value, Set<String> scope, long lifetimeMs, String principalName, Long startTimeMs)
      implements OAuthBearerToken {}

  static void apply(Login login, Properties settings) {
    settings.put("security.protocol", login.protocol());
    store(settings, "ssl.truststore.", login.trustStore(), login.storePassword());
    store(settings, "ssl.keystore.", login.keyStore(), login.storePassword());
    if (login.mechanism() == null) {
      return;
    }
    String module = "scram.ScramLoginModule";
    if (login.mechanism().equals("PLAIN")) {
      module = "plain.PlainLoginModule";
    } else if (login.mechanism().equals("OAUTHBEARER")) {
      module = "oauthbearer.OAuthBearerLoginModule";
      settings.put("sasl.login.callback.handler.class", Logins.class.getName());
    }
    settings.put("sasl.mechanism", login.mechanism());
    var entry = "org.apache.kafka.common.security.%s required username=\"%s\" password=\"%s\";";
    settings.put("sasl.jaas.config", entry.formatted(module, login.user(), login.secret()));
  }

  private static void store(Properties settings, String prefix, String file, String password) {
    if (file != null) {
      settings.put(prefix + "type", "PKCS12");
      settings.put(prefix + "location", file);
      settings.put(prefix + "password", password);
    }
  }

  @Override
  public void configure(
      Map<String, ?> configs, String mechanism, List<AppConfigurationEntry> entries) {
    var options = entries.get(0).getOptions();
    var user = (String) options.get("username");
    long now = System.currentTimeMillis();
    token = new Token((String) options.get("password"), Set.of(), now + HOUR_MS, user, now);
  }

  @Override
  public void handle(Callback[] callbacks) throws UnsupportedCallbackException {
    for (var callback : callbacks) {
      if (!(callback instanceof OAuthBearerTokenCallback asked)) {
        throw new UnsupportedCallbackException(callback);
      }
      asked.token(token);
    }
  }

  @Override
  public void close() {}
}
