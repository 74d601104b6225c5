/* The last argument prefers the form of later releases. */
template <typename Info>
auto
set_subgroup_size(Info &info, unsigned size, int) -> decltype((void)info.api_subgroup_size)
{
   info.api_subgroup_size = info.min_subgroup_size = info.max_subgroup_size = size;
}

template <typename Info>
void
set_subgroup_size(Info &info, unsigned size, long)
{
   info.subgroup_size = (decltype(info.subgroup_size))size;
}
