// Yinyang bounds for dense rows on a CPU: for each group, a lower bound on the row's distance to the group's
// centroids other than its own. A row is multiplied by the tiles of each group whose bound is too low.
//
// `lower_bounds` is indexed by block, group and row of the block. `block_size` is a multiple of 64.

#define GROUP_COUNT CEIL_DIV(slot_count, group_width)
#define GROUP_BOUNDS(block, group) (lower_bounds + (size_t)(block)->start * GROUP_COUNT + (group)*block_size)
#define SLOT_OFFSETS (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

// Appends `start + i` to `output` for each i below 64 at which `lower` does not exceed `upper`.
#define APPEND_OVERLAPPING_ROWS(output, start, lower, upper)                                            \
    {                                                                                                   \
        ulong mask = 0;                                                                                 \
        UNROLL for (int v = 0; v < 8; v++) mask |= (ulong)pack_mask((lower)[v] <= (upper)[v]) << 8 * v; \
        for (; mask; mask &= mask - 1) *(output)++ = (start) + __builtin_ctzl(mask);                    \
    }

// Applies the groups' shifts to the block's lower bounds, and lists its active rows.
INLINE void update_group_bounds(PARAMETERS, Block *block) {
    int row_count = block->row_count, group_count = GROUP_COUNT;
    global float *block_bounds = GROUP_BOUNDS(block, 0);
    int *output = block->active_rows;
    for (int i = 0; i < row_count; i += 64) {
        float8 min_bounds[8];
        UNROLL for (int v = 0; v < 8; v++) min_bounds[v] = INFINITY;
        for (int group = 0; group < group_count; group++) {
            global float8 *bounds = (global float8 *)(block_bounds + group * block_size + i);
            float shift = shifts[n_clusters + group];
            UNROLL for (int v = 0; v < 8; v++) {
                float8 bound = bounds[v] = LOWER_BOUND(bounds[v], shift);
                min_bounds[v] = MIN(min_bounds[v], bound);
            }
        }
        APPEND_OVERLAPPING_ROWS(output, i, min_bounds, (float8 *)(block->upper_bounds + i));
    }
    block->active_count = output - block->active_rows;
}

// Relabels row i with each centroid of a tile that is closer than its own. `scores` plus the row's base are
// the lower ends of the tile's intervals. Returns the lowest end among the centroids that were not closer.
INLINE float resolve_candidates(PARAMETERS, Block *block, int i, int tile, float16 scores, float error) {
    int16 slots = tile * 16 + SLOT_OFFSETS;
    float rejected_lower = INFINITY;
    for (;;) {
        float score = reduce_min_float(scores), lower = score + block->bases[i];
        if (!(lower <= block->own_upper[i])) return MIN(lower, rejected_lower);
        int slot = find_id(score, scores, slots), old_slot = block->own_slots[i];
        float old_distance = TO_DISTANCE(block->own_lower[i]);
        scores = slots == slot ? INFINITY : scores;
        if (!relabel_if_closer(ARGUMENTS, block, i, slot, lower, error)) {
            rejected_lower = MIN(rejected_lower, lower);
        } else if (old_slot >= 0) {
            global float *bound = GROUP_BOUNDS(block, old_slot / group_width) + i;
            *bound = MIN(*bound, old_distance);
        }
    }
}

// The smallest lane of each of four vectors.
INLINE float4 reduce_min_of_four(const float16 *vectors) {
    float8 eights[4], fours[2];
    UNROLL for (int b = 0; b < 4; b++) eights[b] = MIN(vectors[b].lo, vectors[b].hi);
    UNROLL for (int b = 0; b < 2; b++) {
        float16 pair = (float16)(eights[2 * b], eights[2 * b + 1]);
        fours[b] = MIN(pair.s08194c5d, pair.s2a3b6e7f);
    }
    float16 pair = (float16)(fours[0], fours[1]);
    float8 twos = MIN(pair.s018945cd, pair.s23ab67ef);
    return MIN(twos.lo, twos.hi);
}

// Lowers the listed rows' `bounds` to their distances to a tile, and relabels them where it has a closer
// centroid. `listed_rows` and `products` are padded to a multiple of 4 with copies of their last element.
INLINE void compare_with_tile(PARAMETERS, Block *block, const int *listed_rows, int count, int tile,
                              const int16 *products, float error, global float *bounds) {
    float16 tile_bases = ((global const float16 *)slot_norms)[tile] * (1 - error);
    float16 tile_scales = ((global const float16 *)slot_scales)[tile];
    int16 slots = tile * 16 + SLOT_OFFSETS;
#define SCORES(r)                                                                                        \
    (slots == block->own_slots[listed_rows[r]]                                                           \
         ? INFINITY                                                                                      \
         : __builtin_convertvector(products[r], float16) * tile_scales * block->scales[listed_rows[r]] + \
               tile_bases)
    for (int r = 0; r < count; r += 4) {
        const int *batch = listed_rows + r;
        float16 scores[4] = {SCORES(r), SCORES(r + 1), SCORES(r + 2), SCORES(r + 3)};
        float4 lower = reduce_min_of_four(scores) + GATHER4(block->bases, batch);
        int4 has_candidate = lower <= GATHER4(block->own_upper, batch);
        uint mask = pack_mask((int8)(has_candidate, (int4)0));
        if (__builtin_expect(mask, 0)) {
            float resolved[4] = {lower.x, lower.y, lower.z, lower.w};
            FOR_EACH_BIT(b, mask & ((1u << MIN(count - r, 4)) - 1))
                resolved[b] = resolve_candidates(ARGUMENTS, block, batch[b], tile, SCORES(r + b), error);
            for (int b = count - r; b < 4; b++) resolved[b] = INFINITY;
            lower = (float4)(resolved[0], resolved[1], resolved[2], resolved[3]);
        }
        float4 distance = compute_sqrt4(MAX(lower, (float4)0));
        UNROLL for (int b = 0; b < 4; b++) bounds[batch[b]] = MIN(bounds[batch[b]], distance[b]);
    }
}

// Also prefetches the active rows of the next block, and the bounds of the one after that.
INLINE void search_groups(PARAMETERS, Block *block, Block *next_block, float error) {
    int pair_count = PAIR_COUNT;
    global const float *later_bounds = GROUP_BOUNDS(next_block, (size_t)work_group_count * GROUP_COUNT);
    global const float *later_bounds_end = later_bounds + block_size * GROUP_COUNT;
    for (int group = 0; group < GROUP_COUNT; group++) {
        global float *bounds = GROUP_BOUNDS(block, group);
        int listed_rows[ROW_BLOCK_SIZE + 3], *output = listed_rows;
        for (int i = 0; i < block->row_count; i += 64)
            APPEND_OVERLAPPING_ROWS(output, i, (global float8 *)(bounds + i),
                                    (float8 *)(block->upper_bounds + i));
        int count = output - listed_rows;
        if (!count) continue;
        SCALAR for (int r = 0; r < count; r++) bounds[listed_rows[r]] = INFINITY;

        for (int tile = group * group_width / 16; tile < MIN((group + 1) * group_width, slot_count) / 16;
             tile++) {
            global const int16 *lines = (global const int16 *)quantized_tiles + (size_t)tile * pair_count;
            int16 products[ROW_BLOCK_SIZE + 3];
            int r = 0;
            for (; r + BATCH_SIZE <= count; r += BATCH_SIZE) {
                prefetch_active_rows(next_block, BATCH_SIZE / 2, pair_count);
                if (later_bounds < later_bounds_end) {
                    prefetch_to_l2(later_bounds, 4 * 64);
                    later_bounds += 64;
                }
                multiply_batch(block->rows, pair_count, pair_count, listed_rows + r, BATCH_SIZE, lines,
                               products + r);
            }
            for (; r < count; r++)
                multiply_batch(block->rows, pair_count, pair_count, listed_rows + r, 1, lines, products + r);
            UNROLL for (int b = 0; b < 3; b++) {
                listed_rows[count + b] = listed_rows[count - 1];
                products[count + b] = products[count - 1];
            }
            compare_with_tile(ARGUMENTS, block, listed_rows, count, tile, products, error, bounds);
        }
    }
}
