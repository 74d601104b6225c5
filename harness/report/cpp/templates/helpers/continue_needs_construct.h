/* From 26.1, the validator rejects a continue in a plain loop. No declaration shows that. */
bool
continue_needs_construct()
{
   unsigned year = 0, release = 0;
   sscanf(PACKAGE_VERSION, "%u.%u", &year, &release);
   return year * 100 + release >= 2601;
}
