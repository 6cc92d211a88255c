/* Sums each frame of an array, with no library for its format.
 *
 *     cc -o sum_frames sum_frames.c
 *     ./sum_frames MOUNTPOINT/as/float32/data.raw PIXELS_PER_FRAME
 */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    size_t pixels = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    if (pixels == 0) {
        fprintf(stderr, "usage: sum_frames DATA.RAW PIXELS_PER_FRAME\n");
        return 2;
    }
    FILE *file = fopen(argv[1], "rb");
    float *frame = calloc(pixels, sizeof *frame);
    while (file && frame && fread(frame, sizeof *frame, pixels, file) == pixels) {
        double sum = 0;
        for (size_t i = 0; i < pixels; i++)
            sum += frame[i];
        printf("%.0f\n", sum);
    }
    if (!file || !frame || ferror(file)) {
        perror(argv[1]);
        return 1;
    }
    free(frame);
    return fclose(file);
}
