/* The little of the JNI specification that the agent uses, so that building needs no JDK. */
#ifndef WICK_HOST_JVM_JNI_H
#define WICK_HOST_JVM_JNI_H

/* A JavaVM* or a JNIEnv* points at a pointer to a table of functions. */
typedef void *const *const *jni_interface;
typedef void *jni_object;

enum jni_function {
    JNI_GET_ENV = 6, /* of a JavaVM; the rest are of a JNIEnv */
    JNI_FIND_CLASS = 6,
    JNI_THROW_NEW = 14,
    JNI_NEW_STRING_UTF = 167,
    JNI_GET_STRING_UTF_CHARS = 169,
    JNI_RELEASE_STRING_UTF_CHARS = 170,
};

int Agent_OnLoad(jni_interface java_vm, const char *options, void *reserved);
int Agent_OnAttach(jni_interface java_vm, const char *options, void *reserved);

/* The native method through which JMH drives async-profiler. */
#define JMH_EXECUTE Java_org_openjdk_jmh_profile_AsyncProfiler_00024JavaApi_execute0
jni_object JMH_EXECUTE(jni_interface env, jni_object self, jni_object text);

#endif
