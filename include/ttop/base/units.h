/* Times, sizes and numbers as people type and read them. */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/base/error.h>
#include <ttop/base/vector.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* The kernel's CLOCK_MONOTONIC, which is the clock of every event. */
uint64_t monotonic_ns(void);
/* What a time namespace adds to that for ttop. Set it before any thread starts. */
extern int64_t monotonic_offset_ns;
uint64_t wall_ns(void);
/* The CPU time that the calling thread has used. */
uint64_t thread_cpu_time_ns(void);

/* Each fails with a usage error that quotes @text. */
int parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *out, struct error *err);
/* "1.5s", "500ms", "20us", "2m", "1h"; a bare number counts in @default_unit_ns. */
int parse_duration(const char *text, uint64_t default_unit_ns, uint64_t *ns, struct error *err);
/* "64K", "8M", "1G". */
int parse_size(const char *text, size_t *bytes, struct error *err);
/* "0,2-3": adds each number up to @max to @out. */
int parse_ranges(const char *text, int max, struct id_list *out, struct error *err);

/* "12 us", "1.50 ms", "3.20 s". */
void format_duration(struct buffer *out, uint64_t ns);
/* "9999", "12.3k", "4.56M". */
void format_count(struct buffer *out, double count);
/* The float or double in the low @size bytes, with the fewest digits that read back the same. */
void format_float(struct buffer *out, uint64_t bits, size_t size);
/* "512 B", "8.0 MiB". */
void format_size(struct buffer *out, uint64_t bytes);
