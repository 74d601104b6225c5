#include "first_that_compiles.h"

nir_block *
append_block(nir_builder *b)
{
   nir_block *block = first_that_compiles(b, FORM(nir_block_create(it->impl)),
                                          FORM(nir_block_create(it->shader)));
   block->cf_node.parent = &b->impl->cf_node;
   exec_list_push_tail(&b->impl->body, &block->cf_node.node);
   return block;
}
