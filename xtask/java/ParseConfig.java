import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.util.Properties;
import java.util.StringJoiner;
import org.apache.zookeeper.server.quorum.QuorumPeerConfig;

/**
 * ParseConfig: gives one zoo.cfg after another to the server's own parser. It opens no port. A line of input
 * is a path, and any system properties as NAME=VALUE after tabs. The answer is one line: "standalone",
 * "member", or "refused" and why.
 */
final class ParseConfig {
    public static void main(String[] args) throws Exception {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        Properties atStart = (Properties) System.getProperties().clone();
        for (String request; (request = requests.readLine()) != null; ) {
            // The parser leaves what it has read in system properties and static fields.
            System.setProperties((Properties) atStart.clone());
            reset("standaloneEnabled", true);
            reset("reconfigEnabled", false);
            String[] words = request.split("\t");
            for (int index = 1; index < words.length; index++) {
                String[] property = words[index].split("=", 2);
                System.setProperty(property[0], property[1]);
            }
            System.out.println(answer(words[0]).replaceAll("[^ -~]", "?"));
        }
    }

    private static String answer(String path) {
        QuorumPeerConfig config = new QuorumPeerConfig();
        try {
            config.parse(path);
        } catch (Exception refusal) {
            StringJoiner chain = new StringJoiner("; ", "refused: ", "");
            for (Throwable link = refusal; link != null; link = link.getCause()) {
                chain.add(link.toString());
            }
            return chain.toString();
        }
        if (!config.isDistributed()) {
            return "standalone";
        }
        // A member looks at this next, but only once it has opened its port.
        long id = config.getServerId();
        return config.getServers().containsKey(id) ? "member" : "refused: My id " + id + " not in the peer list";
    }

    private static void reset(String name, boolean value) throws IllegalAccessException {
        for (Field field : QuorumPeerConfig.class.getDeclaredFields()) {
            if (field.getName().equals(name)) {
                field.setAccessible(true);
                field.set(null, value);
            }
        }
    }
}
