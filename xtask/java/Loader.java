import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.StringJoiner;
import org.apache.zookeeper.server.ZKDatabase;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;
import org.apache.zookeeper.server.quorum.QuorumPeer;

/**
 * Loader: loads one directory after another as a starting server does, and may change them as that
 * would. It opens no port. A line of input is a dataDir, a tab and a dataLogDir. The answer is an
 * export, or one line of the kind "refused", and then an empty line.
 */
final class Loader {
    private static final List<String> MEMBER_FILES = List.of("myid", "version-2/currentEpoch", "version-2/acceptedEpoch");
    /** ZooKeeper leaves a log open when it fails in it, and only a collection closes that. */
    private static final int LOADS_BETWEEN_COLLECTIONS = 100;

    public static void main(String[] args) throws Exception {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        PrintStream answers = new PrintStream(new BufferedOutputStream(System.out), false, UTF_8);
        System.setOut(System.err);
        int loads = 0;
        for (String request; (request = requests.readLine()) != null; ) {
            String[] dirs = request.split("\t");
            answer(new File(dirs[0]), new File(dirs[1]), answers);
            answers.println();
            answers.flush();
            if (++loads % LOADS_BETWEEN_COLLECTIONS == 0) {
                System.gc();
            }
        }
    }

    private static void answer(File dataDir, File logDir, PrintStream out) {
        Restored loaded;
        try {
            loaded = load(dataDir, logDir);
        } catch (Throwable refusal) {
            out.println(JsonLines.line("refused").put("why", withCauses(refusal)));
            return;
        }
        loaded.export(out);
    }

    private static Restored load(File dataDir, File logDir) throws Throwable {
        FileTxnSnapLog files = new FileTxnSnapLog(logDir, dataDir);
        try {
            ZKDatabase database = new ZKDatabase(files);
            if (MEMBER_FILES.stream().anyMatch(name -> new File(dataDir, name).exists())) {
                loadAsMember(files, database);
            } else {
                database.loadDataBase();
            }
            long zxid = database.getDataTreeLastProcessedZxid();
            // As in ZooKeeperServer.loadData, which would go on to write a snapshot.
            for (long owner : List.copyOf(database.getSessions())) {
                if (!database.getSessionWithTimeOuts().containsKey(owner)) {
                    database.killSession(owner, zxid);
                }
            }
            return new Restored(zxid, database.getDataTree(), database.getSessionWithTimeOuts());
        } finally {
            files.close();
        }
    }

    /** The step of a member's start that loads its data and checks its epoch files. */
    private static void loadAsMember(FileTxnSnapLog files, ZKDatabase database) throws Throwable {
        QuorumPeer peer = QuorumPeer.testingQuorumPeer();
        peer.setTxnFactory(files);
        peer.setZKDatabase(database);
        Method load = QuorumPeer.class.getDeclaredMethod("loadDataBase");
        load.setAccessible(true);
        try {
            load.invoke(peer);
        } catch (InvocationTargetException wrapper) {
            throw wrapper.getCause();
        }
    }

    private static String withCauses(Throwable refusal) {
        StringJoiner chain = new StringJoiner("\nCaused by: ");
        for (Throwable link = refusal; link != null; link = link.getCause()) {
            chain.add(link.toString());
        }
        return chain.toString();
    }
}
