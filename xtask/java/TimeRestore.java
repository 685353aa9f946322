import java.io.File;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;

/** TimeRestore DATA_DIR: prints the state line, with the seconds that the restore alone took. */
final class TimeRestore {
    public static void main(String[] args) throws Exception {
        File dir = new File(args[0]);
        FileTxnSnapLog files = new FileTxnSnapLog(dir, dir);
        long start = System.nanoTime();
        Restored restored = Restored.from(files);
        double seconds = (System.nanoTime() - start) / 1e9;
        System.out.println(restored.stateLine().put("seconds", seconds));
    }
}
