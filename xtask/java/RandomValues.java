import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.apache.zookeeper.ZooDefs.Ids;
import org.apache.zookeeper.ZooDefs.Perms;
import org.apache.zookeeper.data.ACL;
import org.apache.zookeeper.data.Id;

/** Seeded names, values and ACLs, leaning towards those that a decoder could get wrong. */
final class RandomValues {
    private static final List<String> NAMES =
        List.of("a", "node-", "member_", "größe", "配置", "ключ", "two words", "say\"hi\\");

    private final Random random;

    RandomValues(long seed) {
        random = new Random(seed);
    }

    int below(int bound) {
        return random.nextInt(bound);
    }

    <T> T oneOf(List<T> choices) {
        return choices.get(below(choices.size()));
    }

    String name() {
        return oneOf(NAMES) + below(10);
    }

    byte[] data() {
        return switch (below(6)) {
            case 0 -> null;
            case 1 -> new byte[0];
            case 2 -> binary();
            case 3 -> ("naïve 值\n" + below(100)).getBytes(UTF_8);
            default -> ("{\"leader\":" + below(5) + "}").getBytes(UTF_8);
        };
    }

    /** Every ACL lets a client on loopback do anything, so that the tree can be read back. */
    List<ACL> acl() {
        if (below(3) > 0) {
            return Ids.OPEN_ACL_UNSAFE;
        }
        ACL loopback = new ACL(Perms.ALL, new Id("ip", "127.0.0.1"));
        ACL user = new ACL(1 + below(Perms.ALL), new Id("digest", "user" + below(3) + ":aGFzaA=="));
        // Not List.of, which throws when the client asks whether it contains null.
        return Arrays.asList(loopback, user);
    }

    private byte[] binary() {
        byte[] bytes = new byte[1 + below(40)];
        random.nextBytes(bytes);
        return bytes;
    }
}
