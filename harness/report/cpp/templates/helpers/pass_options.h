/* Becomes the options of a pass, whose type not every release has. */
template <typename Fill>
struct pass_options {
   Fill fill;

   template <typename Options>
   operator const Options *() const
   {
      static Options options;
      fill(options = {});
      return &options;
   }
};
template <typename Fill> pass_options(Fill) -> pass_options<Fill>;
