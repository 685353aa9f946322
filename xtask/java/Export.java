import java.io.File;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;

/**
 * Export DATA_DIR LOG_DIR [ZXID]: prints what ZooKeeper restores, as `zkstore export` would.
 * Give it a copy: it stops at ZXID by truncating the logs there.
 */
final class Export {
    public static void main(String[] args) throws Exception {
        FileTxnSnapLog files = new FileTxnSnapLog(new File(args[1]), new File(args[0]));
        if (args.length > 2 && !files.truncateLog(Long.decode(args[2]))) {
            throw new IllegalStateException("cannot truncate the logs at " + args[2]);
        }
        Restored.from(files).export(System.out);
    }
}
