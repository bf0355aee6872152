/* Usage: peak_memory PROGRAM [ARGUMENT]... Runs it, and ends stdout with its peak resident bytes.
 * Linux starts a child's peak at its parent's size, so the parent must be smaller than Python. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: peak_memory PROGRAM [ARGUMENT]...\n", stderr);
        return 2;
    }
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* a time-out kills only this parent */
        execvp(argv[1], argv + 1);
    }
    int status = 0;
    struct rusage usage;
    if (child <= 0 || wait4(child, &status, 0, &usage) < 0) {
        perror(argv[1]);
        return 2;
    }
    printf("\n%ld\n", usage.ru_maxrss * 1024);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
