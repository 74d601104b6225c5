/* The host loads one driver, and has it compile each pipeline that is asked for. */
#pragma once

#include <stdint.h>
#include <string.h>

/* pipelines.py writes a request. Each of these takes the next part of one. */
uint32_t next_word(void);
const void *next_bytes(uint32_t *length);

/* The next record says that the driver makes no pipeline of this. */
void refuse(const char *reason);
void *symbol_of(void *library, const char *name);

/* Each API gives these. */
void open_driver(void *library);
void compile_pipeline(void);
