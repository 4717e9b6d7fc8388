/* The native half of Mixed.java, and with a main, a program that embeds a JVM to run it. */
#include <jni.h>

__attribute__((noinline)) static void native_work(void)
{
    for (volatile int i = 0; i < 200000; i++)
        continue;
}

JNIEXPORT void JNICALL Java_Mixed_down(JNIEnv *env, jclass type)
{
    native_work();
    (*env)->CallStaticVoidMethod(env, type, (*env)->GetStaticMethodID(env, type, "up", "()V"));
    (*env)->ExceptionCheck(env);
}

#ifdef EMBED
int main(int argc, char **argv)
{
    JavaVM *vm;
    JNIEnv *env;
    JavaVMInitArgs settings = {JNI_VERSION_1_8, 1, &(JavaVMOption){argv[1], NULL}, JNI_FALSE};
    if (JNI_CreateJavaVM(&vm, (void **)&env, &settings) != JNI_OK)
        return 1;
    jclass type = (*env)->FindClass(env, "Mixed");
    for (int i = 0; i < 500; i++)
        Java_Mixed_down(env, type);
    return 0;
}
#endif
