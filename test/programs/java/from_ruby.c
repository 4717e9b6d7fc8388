/* A library for Ruby's Fiddle. It starts a JVM and runs Guest in it, or works by itself. */
#include <jni.h>
#include <time.h>

/* With a frame that no guess can step over. */
__attribute__((noipa)) static long inner(long rounds)
{
    volatile long room[rounds % 3 + 900];
    room[0] = 0;
    while (rounds-- > 0)
        room[0] += rounds;
    return room[0];
}

__attribute__((noipa)) static long middle(long rounds)
{
    volatile long room[700];
    room[0] = inner(rounds);
    return room[0];
}

long work_natively(long ms)
{
    long sum = 0;
    for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
        sum += middle(1000000);
    return sum;
}

JNIEXPORT void JNICALL Java_Guest_down(JNIEnv *env, jclass guest, jint ms)
{
    (void)env;
    (void)guest;
    work_natively(ms);
}

int run_java(char *class_path)
{
    JavaVM *vm;
    JNIEnv *env;
    JavaVMInitArgs arguments = {JNI_VERSION_1_8, 1, &(JavaVMOption){class_path, NULL}, JNI_FALSE};
    if (JNI_CreateJavaVM(&vm, (void **)&env, &arguments) != JNI_OK)
        return -1;
    jclass guest = (*env)->FindClass(env, "Guest");
    (*env)->RegisterNatives(env, guest, &(JNINativeMethod){"down", "(I)V", Java_Guest_down}, 1);
    (*env)->CallStaticVoidMethod(env, guest, (*env)->GetStaticMethodID(env, guest, "run", "()V"));
    return (*vm)->DetachCurrentThread(vm);
}
