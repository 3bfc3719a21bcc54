#include "geo/area_index.h"

#define EARTH_RADIUS_KM 6371.0088
/* Chords this close (0.6 micrometres) are equal, so that rounding never decides a tie. */
#define TIE 1e-13

enum {
    SHORT_LIST = 8, /* A cell with no more candidates than this is not divided, */
    MOST_DEPTH = 26 /* nor is one of half a metre. */
};

/* Cells lie end to end, and are named by the number of 32-bit words before them. */
typedef struct {
    uint32_t count;
    uint32_t items[]; /* the candidates, in order; then, if there are many, the four quarters */
} Cell;

static Cell *cell_at(const AreaIndex *index, uint32_t cell) {
    return (Cell *)(BUF_ITEMS(&index->cells, uint32_t) + cell);
}

static inline Vector vector_of(Position at) {
    Angle latitude = angle_of(at.latitude), longitude = angle_of(at.longitude);
    return (Vector){latitude.cosine * longitude.cosine, latitude.cosine * longitude.sine,
                    latitude.sine};
}

static inline double square(double x) { return x * x; }

static inline double squared_chord(Vector a, Vector b) {
    return square(a.x - b.x) + square(a.y - b.y) + square(a.z - b.z);
}

AreaPoint area_point(Position at, uint32_t place) { return (AreaPoint){vector_of(at), place}; }

/* Room at the end for a cell of up to `most` candidates, or NULL. */
static Cell *begin_cell(AreaIndex *index, size_t most) {
    return (Cell *)(void *)buf_reserve(&index->cells, sizeof(Cell) + (most + 4) * sizeof(uint32_t));
}

static uint32_t end_cell(AreaIndex *index, Cell *cell, uint32_t count) {
    uint32_t name = (uint32_t)BUF_COUNT(&index->cells, uint32_t);
    size_t quarters = count > SHORT_LIST ? 4 : 0;
    cell->count = count;
    memset(cell->items + count, 0, quarters * sizeof(uint32_t));
    index->cells.len += sizeof(Cell) + (count + quarters) * sizeof(uint32_t);
    return name;
}

void area_index_open(AreaIndex *index, const AreaPoint *points, uint32_t count, double max_km) {
    *index = (AreaIndex){.points = points,
                         .reach = 2 * sin(fmin(max_km / EARTH_RADIUS_KM, M_PI) / 2) + TIE,
                         .memory_limit = 8 * MIB + (size_t)count * 64};
    Cell *earth = begin_cell(index, count);
    if (!earth) return;
    for (uint32_t i = 0; i < count; i++) earth->items[i] = i;
    end_cell(index, earth, count);
    index->count = count;
}

static void forget_cells(AreaIndex *index) {
    index->cells.len = 0;
    end_cell(index, cell_at(index, 0), index->count);
}

/* No position in a cell is further than this from its centre. */
static double cell_radius(Position centre, unsigned depth) {
    double half_height = M_PI / 2 / (double)(1u << depth), half_width = 2 * half_height;
    double cosine = angle_of(centre.latitude).cosine;
    return sqrt(square(half_height) + cosine * (cosine + half_height) * square(half_width)) + TIE;
}

/* Makes the cell around `point` at `depth`; 0 when out of memory. It keeps those of its parent's
 * candidates that are within reach of it, and not beaten all over it by the one nearest its centre.
 */
static uint32_t add_cell(AreaIndex *index, uint32_t parent_name, GridPoint point, unsigned depth) {
    Cell *cell = begin_cell(index, cell_at(index, parent_name)->count);
    if (!cell) return 0;
    const Cell *parent = cell_at(index, parent_name);
    const AreaPoint *points = index->points;
    Position middle = grid_centre(point, depth, depth);
    Vector centre = vector_of(middle);
    double radius = cell_radius(middle, depth), least = INFINITY;
    double furthest = square(index->reach + radius + TIE);

    uint32_t best = 0, in_reach = 0, count = 0;
    for (uint32_t i = 0; i < parent->count; i++) {
        uint32_t candidate = parent->items[i];
        double distance = squared_chord(points[candidate].at, centre);
        cell->items[in_reach] = candidate;
        in_reach += distance <= furthest;
        best = distance < least ? candidate : best;
        least = distance < least ? distance : least;
    }
    /* The best point's lead in squared chords is linear in the position: away from the centre, it
     * shrinks by at most twice the radius times the chord between the two points. */
    double safe_lead = least + 4 * TIE * (sqrt(least) + 3 * radius);
    for (uint32_t i = 0; i < in_reach; i++) {
        uint32_t candidate = cell->items[i];
        double lead = squared_chord(points[candidate].at, centre) - safe_lead;
        double apart = squared_chord(points[candidate].at, points[best].at);
        bool beaten = lead * fabs(lead) > 4 * square(radius) * apart;
        bool repeats = apart == 0 && candidate > best;
        cell->items[count] = candidate;
        count += !(beaten | repeats);
    }
    return end_cell(index, cell, count);
}

static uint32_t *quarter_of(Cell *cell, GridPoint point, unsigned depth) {
    unsigned shift = 31 - depth;
    return &cell->items[cell->count + 2 * (point.x >> shift & 1) + (point.y >> shift & 1)];
}

static const Cell *cell_around(AreaIndex *index, GridPoint point) {
    uint32_t moved = (point.x ^ index->last.point.x) | (point.y ^ index->last.point.y);
    if (index->last.cell && !(moved & index->last.mask)) return cell_at(index, index->last.cell);
    if (index->cells.len > index->memory_limit) forget_cells(index);
    uint32_t cell = 0;
    unsigned depth = 0;
    for (; cell_at(index, cell)->count > SHORT_LIST && depth < MOST_DEPTH; depth++) {
        uint32_t quarter = *quarter_of(cell_at(index, cell), point, depth);
        if (UNLIKELY(!quarter)) {
            if (!(quarter = add_cell(index, cell, point, depth + 1))) break;
            *quarter_of(cell_at(index, cell), point, depth) = quarter;
        }
        cell = quarter;
    }
    index->last.point = point;
    index->last.mask = ~(UINT32_MAX >> depth);
    index->last.cell = cell;
    return cell_at(index, cell);
}

uint32_t area_index_find(AreaIndex *index, Position at) {
    if (!index->count) return NOWHERE;
    const Cell *cell = cell_around(index, grid_point(at));
    if (!cell->count) return NOWHERE;
    const AreaPoint *points = index->points;
    Vector here = vector_of(at);
    double least = INFINITY;
    for (uint32_t i = 0; i < cell->count; i++) {
        double distance = squared_chord(points[cell->items[i]].at, here);
        least = distance < least ? distance : least;
    }
    if (least > square(index->reach)) return NOWHERE;
    double tied = square(sqrt(least) + TIE);
    const uint32_t *first = cell->items;
    while (squared_chord(points[*first].at, here) > tied) first++;
    return (uint32_t)points[*first].place;
}

void area_index_close(AreaIndex *index) {
    buf_free(&index->cells);
    *index = (AreaIndex){0};
}
