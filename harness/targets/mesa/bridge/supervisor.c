/* Mesa reports its failures by dying. So requests are served by a forked child, which is far
 * cheaper to replace than a new process, and whose state is kept where it outlives the child.
 */
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bridge.h"

#define MOST_REPLY_WORDS ((size_t)1 << 27)

volatile struct status *status;
static int reply_descriptor;
static volatile sig_atomic_t server, is_told_to_end;
static struct reply {
   /* The first word is kept for the count. `finished` is for chains that came to their end. */
   size_t count, finished;
   bool is_owed;
   uint32_t words[MOST_REPLY_WORDS];
} *reply;

void
begin_reply(void)
{
   reply->count = reply->finished = 1;
   reply->is_owed = true;
}

void
add_to_reply(const uint32_t *words, size_t count)
{
   if (count > MOST_REPLY_WORDS - reply->count)
      abort();
   memcpy(reply->words + reply->count, words, count * sizeof(*words));
   reply->count += count;
}

void
finish_chain(void)
{
   reply->finished = reply->count;
}

void
send_reply(void)
{
   const char *bytes = (const char *)reply->words;
   size_t left = reply->finished * sizeof(uint32_t);
   reply->words[0] = reply->finished - 1;
   reply->is_owed = false;
   for (ssize_t sent; left && (sent = write(reply_descriptor, bytes, left)) > 0; left -= sent)
      bytes += sent;
}

static void
pass_on(int signal_number)
{
   is_told_to_end |= signal_number == SIGTERM;
   if (server > 0)
      kill(server, is_told_to_end ? SIGKILL : signal_number);
}

static void *
shared_memory(size_t size, int flags, int descriptor)
{
   void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | flags, descriptor, 0);
   if (memory == MAP_FAILED) {
      perror("mmap");
      exit(1);
   }
   return memory;
}

/* Returns in each new child. SIGPROF is passed on to the child, and SIGTERM ends both. */
void
supervise(int status_descriptor)
{
   status = shared_memory(sizeof(*status), 0, status_descriptor);
   reply = shared_memory(sizeof(*reply), MAP_ANONYMOUS | MAP_NORESERVE, -1);
   /* A pass that prints must not write into the reply. */
   reply_descriptor = dup(STDOUT_FILENO);
   dup2(STDERR_FILENO, STDOUT_FILENO);
   signal(SIGPROF, pass_on);
   signal(SIGTERM, pass_on);
   while (!is_told_to_end && (server = fork()) > 0) {
      int ending = 0;
      if (is_told_to_end)
         kill(server, SIGKILL);
      while (waitpid(server, &ending, 0) < 0 && errno == EINTR)
         continue;
      server = -1;
      if (!reply->is_owed || is_told_to_end)
         _exit(0);
      status->returncode = WIFSIGNALED(ending) ? -WTERMSIG(ending) : WEXITSTATUS(ending);
      status->has_died = true;
      send_reply();
   }
   if (server || is_told_to_end)
      _exit(1);
   signal(SIGTERM, SIG_DFL);
   prctl(PR_SET_PDEATHSIG, SIGKILL);
}
