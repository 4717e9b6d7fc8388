/* The little of the JNI and JVMTI specifications that the agent uses, so that building needs no
 * JDK. */
#ifndef WICK_HOST_JVM_JNI_H
#define WICK_HOST_JVM_JNI_H

/* A JavaVM* or a JNIEnv* points at a pointer to a table of functions. */
typedef void *const *const *jni_interface;
typedef void *jni_object;

#define JNI_CALL(env, index, result, ...) \
    ((result(*)(jni_interface __VA_OPT__(, ) __VA_ARGS__))(*(env))[index])

enum { JNI_VERSION = 0x10006 };

enum java_vm_function { JNI_DETACH_THREAD = 5, JNI_GET_ENV = 6, JNI_ATTACH_DAEMON = 7 };

enum jni_function {
    JNI_FIND_CLASS = 6,
    JNI_THROW_NEW = 14,
    JNI_EXCEPTION_CLEAR = 17,
    JNI_DELETE_LOCAL_REF = 23,
    JNI_IS_SAME_OBJECT = 24,
    JNI_NEW_STRING_UTF = 167,
    JNI_GET_STRING_UTF_CHARS = 169,
    JNI_RELEASE_STRING_UTF_CHARS = 170,
    JNI_GET_JAVA_VM = 219,
    JNI_NEW_WEAK_GLOBAL_REF = 226,
    JNI_DELETE_WEAK_GLOBAL_REF = 227,
};

/* Of JVMTI, whose environment has the same shape. Its specification counts functions from 1. */
enum jvmti_function {
    JVMTI_SET_EVENT_MODE = 2 - 1,
    JVMTI_DEALLOCATE = 47 - 1,
    JVMTI_GET_CLASS_SIGNATURE = 48 - 1,
    JVMTI_SET_EVENT_CALLBACKS = 122 - 1,
    JVMTI_ADD_CAPABILITIES = 142 - 1,
    JVMTI_RELINQUISH_CAPABILITIES = 143 - 1,
    JVMTI_SET_HEAP_SAMPLING_INTERVAL = 156 - 1,
};

enum jvmti_event {
    JVMTI_FIRST_EVENT = 50,
    JVMTI_VM_DEATH = 51,
    JVMTI_PAUSE_START = 81,
    JVMTI_PAUSE_FINISH = 82,
    JVMTI_SAMPLED_OBJECT_ALLOC = 86,
};

/* A capability is the number of a bit. */
enum { JVMTI_VERSION = 0x30010000, JVMTI_CAN_SEE_PAUSES = 31, JVMTI_CAN_SAMPLE_OBJECTS = 43 };

int Agent_OnLoad(jni_interface java_vm, const char *options, void *reserved);
int Agent_OnAttach(jni_interface java_vm, const char *options, void *reserved);

/* The native method through which JMH drives async-profiler. */
#define JMH_EXECUTE Java_org_openjdk_jmh_profile_AsyncProfiler_00024JavaApi_execute0
jni_object JMH_EXECUTE(jni_interface env, jni_object self, jni_object text);

#endif
