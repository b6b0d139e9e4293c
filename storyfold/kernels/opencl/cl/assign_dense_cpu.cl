// Assigns dense rows to their nearest centroids on a CPU.
//
// A row has an upper bound on the distance to its centroid, and lower bounds on the distances to the others:
// one for each centroid (elkan_cpu.cl) or for each group (yinyang_cpu.cl). It is compared only with centroids
// whose lower bound does not exceed the upper bound. The labels equal those of an exhaustive float32 search.

// A work-group lists the active rows of its next block first, so that they can be prefetched.
STAGE(assign) {
    if (IS_HALTED) return;
    float error = QUANTIZATION_ERROR;
    Block blocks[2], *block = blocks, *next_block = blocks + 1;
    block->row_count = block->active_count = 0;

    for (int next_start = work_group_id * block_size; next_start < n_samples || block->row_count;
         next_start += work_group_count * block_size) {
        load_block(ARGUMENTS, next_start, next_block);
        if (group_width > 1) update_group_bounds(ARGUMENTS, next_block);
        else if (next_block->row_count) update_centroid_bounds(ARGUMENTS, next_block);
        if (block->active_count) {
            tighten_upper_bounds(ARGUMENTS, block, error);
            if (group_width > 1) search_groups(ARGUMENTS, block, next_block, error);
            else search_centroids(ARGUMENTS, block, next_block, error);
        }
        for (int i = 0; i < block->row_count; i++) upper_bounds[block->start + i] = block->upper_bounds[i];
        Block *finished_block = block;
        block = next_block;
        next_block = finished_block;
    }
}
