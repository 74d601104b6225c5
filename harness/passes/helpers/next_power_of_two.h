/* Like a driver whose vectors have a power of two of components. */
static inline unsigned
next_power_of_two(unsigned count)
{
   return util_next_power_of_two(count);
}
