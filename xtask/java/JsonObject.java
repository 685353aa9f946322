import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.StringJoiner;

/** Just enough JSON, since not every release comes with a library for it. */
final class JsonObject {
    private final StringJoiner fields = new StringJoiner(",", "{", "}");

    /** Takes null, a string, a number, another object, or a list of those. */
    JsonObject put(String key, Object value) {
        fields.add(quote(key) + ":" + encode(value));
        return this;
    }

    @Override
    public String toString() {
        return fields.toString();
    }

    private static String encode(Object value) {
        if (value instanceof List<?> items) {
            return items.stream().map(JsonObject::encode).collect(joining(",", "[", "]"));
        }
        return value instanceof String text ? quote(text) : String.valueOf(value);
    }

    private static String quote(String text) {
        StringBuilder quoted = new StringBuilder("\"");
        for (char letter : text.toCharArray()) {
            switch (letter) {
                case '"', '\\' -> quoted.append('\\').append(letter);
                case '\n' -> quoted.append("\\n");
                default -> quoted.append(letter < ' ' ? String.format("\\u%04x", (int) letter) : letter);
            }
        }
        return quoted.append('"').toString();
    }
}
