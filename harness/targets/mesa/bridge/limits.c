/* Limits a process's time and memory, and has it say where it dies. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "bridge.h"

#if __has_include(<execinfo.h>)
#include <execinfo.h>
#define HAVE_BACKTRACE 1
#endif

/* Keeps a pass that allocates for ever from taking the machine with it. */
#define MEMORY_LIMIT (4ull << 30)

static void
print_backtrace_and_die(int signal_number)
{
#ifdef HAVE_BACKTRACE
   void *frames[48];
   backtrace_symbols_fd(frames, backtrace(frames, ARRAY_SIZE(frames)), STDERR_FILENO);
#endif
   /* It allocates, and so may block if the pass died inside malloc. */
   alarm(2);
   save_line_counts();
   raise(signal_number);
}

void
prepare_to_die(void)
{
   static char stack[1 << 16];
#ifdef HAVE_BACKTRACE
   /* The first call loads a library, which is not safe in a handler. */
   backtrace(&(void *){ NULL }, 1);
#endif
#if HAVE_SANITIZERS
   /* The sanitizer reports the other signals itself, and needs terabytes of address space. */
   const int fatal[] = { SIGABRT, SIGPROF };
#else
   const int fatal[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF };
   setrlimit(RLIMIT_AS, &(struct rlimit){ MEMORY_LIMIT, MEMORY_LIMIT });
#endif
   const struct sigaction action = {
      .sa_handler = print_backtrace_and_die,
      .sa_flags = SA_ONSTACK | SA_RESETHAND | SA_NODEFER,
   };
   sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
   for (unsigned i = 0; i < ARRAY_SIZE(fatal); i++)
      sigaction(fatal[i], &action, NULL);
   setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
}

/* The limit counts CPU time, so that a busy machine does not look like a hang. */
void
limit_cpu_time(unsigned milliseconds)
{
   setitimer(ITIMER_PROF,
             &(struct itimerval){ .it_value = { milliseconds / 1000, milliseconds % 1000 * 1000 } },
             NULL);
}

uint64_t
cpu_nanoseconds(void)
{
   struct timespec now;
   clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
   return now.tv_sec * 1000000000ull + now.tv_nsec;
}
