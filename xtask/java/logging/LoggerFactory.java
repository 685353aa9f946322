package org.slf4j;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Locale;
import java.util.Set;
import org.slf4j.helpers.FormattingTuple;
import org.slf4j.helpers.MessageFormatter;
import org.slf4j.helpers.NOPLogger;

/**
 * Stands in for SLF4J's class of this name, so that it does not matter which binding a folder of
 * jars has, if any. With -Dxtask.log=true it prints from INFO up on stderr. Otherwise it is silent.
 */
public final class LoggerFactory {
    private static final Set<String> PRINTED = Set.of("info", "warn", "error");
    private static final Set<String> ENABLED = Set.of("isInfoEnabled", "isWarnEnabled", "isErrorEnabled");
    /** A server logs between naming a snapshot and writing or sending it, which is the place to hold it up. */
    private static final long SNAPSHOT_DELAY_MILLIS = Long.getLong("xtask.snapshotDelayMs", 0);

    public static Logger getLogger(Class<?> owner) {
        return getLogger(owner.getSimpleName());
    }

    public static Logger getLogger(String name) {
        if (!Boolean.getBoolean("xtask.log")) {
            return NOPLogger.NOP_LOGGER;
        }
        return (Logger) Proxy.newProxyInstance(
            Logger.class.getClassLoader(), new Class<?>[] {Logger.class}, (self, method, args) -> answer(name, method, args));
    }

    public static ILoggerFactory getILoggerFactory() {
        return LoggerFactory::getLogger;
    }

    private static Object answer(String name, Method method, Object[] args) throws Exception {
        if (ENABLED.contains(method.getName())) {
            return true;
        }
        if (PRINTED.contains(method.getName())) {
            Object[] values = method.isVarArgs() ? (Object[]) args[1] : Arrays.copyOfRange(args, 1, args.length);
            print(method.getName(), name, MessageFormatter.arrayFormat(String.valueOf(args[0]), values));
            String message = String.valueOf(args[0]);
            if (message.startsWith("Snapshotting") || message.startsWith("Sending snapshot")) {
                Thread.sleep(SNAPSHOT_DELAY_MILLIS);
            }
            return null;
        }
        return method.invoke(NOPLogger.NOP_LOGGER, args);
    }

    private static synchronized void print(String level, String name, FormattingTuple entry) {
        System.err.println(level.toUpperCase(Locale.ROOT) + " " + name + " - " + entry.getMessage());
        if (entry.getThrowable() != null) {
            entry.getThrowable().printStackTrace();
        }
    }
}
