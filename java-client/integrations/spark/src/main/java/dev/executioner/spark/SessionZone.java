package dev.executioner.spark;

import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.time.ZoneId;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;

/**
 * The time zone that a session has when an action runs, which may differ from when the plan was
 * built.
 *
 * <p>Spark tells a task the zone only if it was set explicitly, and not in an action on an RDD. For
 * the other cases this takes the session's zone along each time it is sent to the executors.
 */
final class SessionZone implements Serializable {
  private static final long serialVersionUID = 1;
  private static final String SETTING = "spark.sql.session.timeZone";

  /** Null on an executor, and for a function that was made before any session. */
  private final transient SparkSession session;

  private volatile String whenSent = ZoneId.systemDefault().getId();

  SessionZone(SparkSession session) {
    this.session = session;
  }

  static SessionZone ofActiveSession() {
    return new SessionZone(orNull(SparkSession.getActiveSession()));
  }

  ZoneId get() {
    return ZoneId.of(SQLConf.get().getConfString(SETTING, whenSent), ZoneId.SHORT_IDS);
  }

  private void writeObject(ObjectOutputStream out) throws IOException {
    SparkSession source = session != null ? session : orNull(SparkSession.getDefaultSession());
    if (source != null) {
      whenSent = source.conf().get(SETTING);
    }
    out.defaultWriteObject();
  }

  private static SparkSession orNull(Option<SparkSession> session) {
    return session.isDefined() ? session.get() : null;
  }
}
