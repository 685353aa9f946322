/** Reconfigure ADDRESS JOINING LEAVING: adds a server line, or removes an id. The other one is empty. */
final class Reconfigure {
    public static void main(String[] args) throws Exception {
        Dialect.reconfigure(args[0], args[1].isEmpty() ? null : args[1], args[2].isEmpty() ? null : args[2]);
        System.exit(0);
    }
}
