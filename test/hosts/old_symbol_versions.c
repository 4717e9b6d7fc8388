/* Was linked against an old glibc, where posix_spawn runs a script that has no #! line.
 * A profiler that stands in front of that function calls the newest version instead. */
#include "common.h"
#include <spawn.h>

__typeof__(posix_spawn) old_spawn, old_spawnp;
__asm__(".symver old_spawn, posix_spawn@GLIBC_2.2.5");
__asm__(".symver old_spawnp, posix_spawnp@GLIBC_2.2.5");

DEFINE_HOT(hot_after_spawn)

int main(void)
{
    char folder[256], script[300], *argv[] = {script, NULL};
    make_temp_dir(folder, sizeof folder);
    snprintf(script, sizeof script, "%s/script", folder);
    int fd = open(script, O_WRONLY | O_CREAT, 0700);
    MUST(write(fd, "exit 7\n", 7) == 7 && close(fd) == 0);

    pid_t pid;
    MUST((errno = old_spawn(&pid, script, NULL, NULL, argv, environ)) == 0);
    expect_exit(pid, 7);
    MUST((errno = old_spawnp(&pid, script, NULL, NULL, argv, environ)) == 0);
    expect_exit(pid, 7);
    CHECK(posix_spawn(&pid, script, NULL, NULL, argv, environ) == ENOEXEC, "today's has changed");
    MUST(unlink(script) == 0 && rmdir(folder) == 0);
    hot_after_spawn(50 * MS);
    return ok();
}
