import java.io.File;
import java.lang.reflect.Method;
import org.apache.zookeeper.server.ZKDatabase;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;
import org.apache.zookeeper.server.quorum.QuorumPeer;

/**
 * LoadMember DATA_DIR LOG_DIR: runs the step of an ensemble member's start that loads its data and
 * checks its epoch files. It opens no port. Give it a copy, since it may write those files.
 */
final class LoadMember {
    public static void main(String[] args) throws Exception {
        FileTxnSnapLog files = new FileTxnSnapLog(new File(args[1]), new File(args[0]));
        QuorumPeer peer = QuorumPeer.testingQuorumPeer();
        peer.setTxnFactory(files);
        peer.setZKDatabase(new ZKDatabase(files));
        Method load = QuorumPeer.class.getDeclaredMethod("loadDataBase");
        load.setAccessible(true);
        load.invoke(peer);
    }
}
