/* What the hook, which is linked into a driver, tells the host that has loaded that driver.
 *
 * A record is its kind, the count of the words that follow, and those words. records.py reads them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum record {
   /* A shader's number, the sizes of its subgroups, its system variables' names, and its words. */
   RECORD_STATE,
   /* Whether it made progress, and Mesa's text for the pass that has made the states before it. */
   RECORD_PASS,
   /* The states before it are the work of no pass that the hook can see. */
   RECORD_UNTRACED,
   /* The text of the pass whose result Mesa is about to validate. */
   RECORD_VALIDATING,
   /* A shader's number, and each of its compiler options. */
   RECORD_OPTIONS,
   /* The driver's text for why it made no pipeline. */
   RECORD_REFUSED,
};

/* The host exports this, and the hook looks it up by name. */
struct listener {
   bool is_listening;
   unsigned pipeline;
   void (*record)(enum record kind, const uint32_t *words, size_t count);
   void (*set_validating)(bool is_validating);
};
