/* A sanitizer takes long to name its frames. If the limit on a pass's time cut that short, one
 * defect would have two signatures. The sanitizers call these before they print.
 */
#include <stddef.h>
#include <sys/time.h>

void __asan_on_error(void);
void __ubsan_on_report(void);

void
__asan_on_error(void)
{
   setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL);
}

void
__ubsan_on_report(void)
{
   __asan_on_error();
}
