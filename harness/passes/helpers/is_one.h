static inline bool
is_one(unsigned number)
{
   return number == 1;
}
