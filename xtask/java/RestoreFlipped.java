import java.io.File;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.zookeeper.server.DataTree;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;

/**
 * RestoreFlipped DATA_DIR TRIALS: for each line of TRIALS, flips some bits, restores as a starting
 * server does, and prints right, wrong or refused. A line is triples of file name, offset and bit.
 */
final class RestoreFlipped {
    public static void main(String[] args) throws Exception {
        File dir = new File(args[0]);
        Object original = restore(dir);
        for (String trial : Files.readAllLines(Path.of(args[1]))) {
            flip(dir, trial);
            String outcome;
            try {
                outcome = restore(dir).equals(original) ? "right" : "wrong";
            } catch (Exception refusal) {
                outcome = "refused";
            }
            System.out.println(outcome);
            flip(dir, trial);
        }
    }

    private static void flip(File dir, String trial) throws Exception {
        String[] words = trial.split(" ");
        for (int at = 0; at < words.length; at += 3) {
            try (var log = new RandomAccessFile(new File(dir, "version-2/" + words[at]), "rw")) {
                long offset = Long.parseLong(words[at + 1]);
                log.seek(offset);
                int old = log.read();
                log.seek(offset);
                log.write(old ^ (1 << Integer.parseInt(words[at + 2])));
            }
        }
    }

    /** The whole state, in a form that can be compared. */
    private static Object restore(File dir) throws Exception {
        DataTree tree = new DataTree();
        Map<Long, Integer> sessions = new ConcurrentHashMap<>();
        long zxid = Dialect.restore(new FileTxnSnapLog(dir, dir), tree, sessions);
        return List.of(zxid, sessions, StoredNode.allIn(tree).map(node -> node.line().toString()).toList());
    }
}
