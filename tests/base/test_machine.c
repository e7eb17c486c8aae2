#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "server/base/machine.h"

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void the_tightest_cgroup_above_counts(void **state)
{
    (void)state;
    char root[] = "/tmp/c32-cgroup-XXXXXX";
    assert_true(mkdtemp(root) && chdir(root) == 0);
    assert_true(mkdir("pod", 0700) == 0 && mkdir("pod/daemon", 0700) == 0);
    static const char *const files[][2] = {{"memory.max", "8192\n"},
                                           {"pod/memory.max", "4096\n"},
                                           {"pod/daemon/memory.max", "max\n"},
                                           {"pod/cpu.max", "max 100000\n"},
                                           {"pod/daemon/cpu.max", "250000 100000\n"}};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        write_file(files[i][0], files[i][1]);

    assert_true(cgroup_limit(root, "/pod/daemon", "memory.max") == 4096);
    assert_true(cgroup_limit(root, "/", "memory.max") == 8192);
    assert_true(cgroup_limit(root, "/pod/daemon", "cpu.max") == 2.5);
    assert_true(isinf(cgroup_limit(root, "/pod", "cpu.max")));

    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        unlink(files[i][0]);
    assert_true(rmdir("pod/daemon") == 0 && rmdir("pod") == 0 && rmdir(root) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_tightest_cgroup_above_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
