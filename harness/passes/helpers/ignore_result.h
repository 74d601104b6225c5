/* For a result that says what is worth optimising again, and not whether anything changed. */
static inline void
ignore_result(unsigned result)
{
}
