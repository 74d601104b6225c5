nir_block *
append_block(nir_builder *b)
{
   nir_block *block = nir_block_create(b->shader);
   block->cf_node.parent = &b->impl->cf_node;
   exec_list_push_tail(&b->impl->body, &block->cf_node.node);
   return block;
}
