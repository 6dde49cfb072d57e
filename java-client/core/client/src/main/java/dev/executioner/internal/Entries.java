package dev.executioner.internal;

import com.google.protobuf.ByteString;
import dev.executioner.internal.proto.MapEntries.Entry;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The protocol's maps, which this client has as lists. A real map would make protobuf load its
 * reflection, and that takes an eighth of a start. Of two entries with one key, the later counts.
 */
public final class Entries {
  private Entries() {}

  public static Entry of(String key, ByteString value) {
    return Entry.newBuilder().setKey(key).setValue(value).build();
  }

  public static List<Entry> ofBytes(Map<String, ByteString> map) {
    List<Entry> entries = new ArrayList<>();
    map.forEach((key, value) -> entries.add(of(key, value)));
    return entries;
  }

  public static List<Entry> ofTexts(Map<String, String> map) {
    List<Entry> entries = new ArrayList<>();
    for (Map.Entry<String, String> each : map.entrySet()) {
      entries.add(of(each.getKey(), ByteString.copyFromUtf8(each.getValue())));
    }
    return entries;
  }

  public static Map<String, String> texts(List<Entry> entries) {
    Map<String, String> map = new LinkedHashMap<>();
    for (Entry each : entries) {
      map.put(each.getKey(), each.getValue().toStringUtf8());
    }
    return map;
  }
}
