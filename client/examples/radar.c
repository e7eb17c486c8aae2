/* Finds a moving target in a synthetic radar echo, in which it is weaker than the noise.
 *
 * The echo is made here, as the 16-bit samples that a receiver would give. One request takes it to
 * a private daemon, compresses the pulses, cancels the clutter, and brings back the peak.
 * Given a file's name, it also writes the map there, as raw float32. */
#include <c32.h>
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { PULSES = 129, SAMPLES = 2048, CHIRP = 256, DOPPLER_BINS = PULSES - 1 };
enum { TARGET_CELL = 1234, TARGET_BIN = 37, CLUTTER_CELL = 1200 };
static const double TARGET_COUNTS = 5, NOISE_COUNTS = 40, CLUTTER_COUNTS = 9000;
static const double METRES_A_CELL = 7.5, WAVELENGTH = 0.03, PULSES_A_SECOND = 10e3;

static const char PROGRAM[] =
    "moving = echo[1:] - echo[:-1]  # what stands still cancels\n"
    "compressed = ifft(fft(moving) * conj(fft(chirp, n=echo.shape[1])))\n"
    "power = abs(fft(compressed * hanning(len(moving))[:, None], axis=0))**2\n"
    "argmax(power), 10 * log10(max(power) / mean(power)), sqrt(power / mean(power))\n";

static float complex chirp[CHIRP];
static int16_t echo[PULSES][SAMPLES][2];

static double complex noise(void)
{
    return NOISE_COUNTS * sqrt(-log(1 - drand48())) * cexp(2 * M_PI * I * drand48());
}

static double complex reflection(int sample, int cell)
{
    return sample >= cell && sample < cell + CHIRP ? chirp[sample - cell] : 0;
}

static void make_echo(void)
{
    for (int i = 0; i < CHIRP; i++)
        chirp[i] = (float complex)cexp(0.8 * M_PI * I * pow(i - CHIRP / 2.0, 2) / CHIRP);
    for (int pulse = 0; pulse < PULSES; pulse++) {
        double complex target =
            TARGET_COUNTS * cexp(2 * M_PI * I * pulse * TARGET_BIN / DOPPLER_BINS);
        for (int i = 0; i < SAMPLES; i++) {
            double complex sum = target * reflection(i, TARGET_CELL) +
                                 CLUTTER_COUNTS * reflection(i, CLUTTER_CELL) + noise();
            echo[pulse][i][0] = (int16_t)lround(creal(sum));
            echo[pulse][i][1] = (int16_t)lround(cimag(sum));
        }
    }
}

static void print_place(const char *verb, int cell, int bin)
{
    printf("%s a target at %.1f m, closing at %.1f m/s", verb, cell * METRES_A_CELL,
           bin * PULSES_A_SECOND / DOPPLER_BINS * WAVELENGTH / 2);
}

static bool save_map(const char *path, const float *map)
{
    FILE *file = fopen(path, "wb");
    bool good = file && fwrite(map, sizeof *map * SAMPLES, DOPPLER_BINS, file) == DOPPLER_BINS;
    if (!file || fclose(file) != 0 || !good) {
        perror(path);
        return false;
    }
    return true;
}

/* True if the peak is where the target was put. `map_path` may be NULL. */
static bool search(c32_conn *conn, const char *map_path)
{
    c32_graph *graph = c32_graph_parse(PROGRAM);
    c32_request *request = c32_request_new(conn);
    c32_job *job = c32_request_add(request, graph);
    c32_job_bind_data(job, "echo", &(c32_type){C32_CI16, 2, {PULSES, SAMPLES}}, echo);
    c32_job_bind_data(job, "chirp", &(c32_type){C32_COMPLEX64, 1, {CHIRP}}, chirp);
    c32_job_fetch(job, 0);
    c32_job_fetch(job, 1);
    if (map_path)
        c32_job_fetch(job, 2);

    bool found = false;
    if (c32_request_wait(request) == C32_OK) { /* any earlier error comes out here too */
        int64_t peak = *(const int64_t *)c32_job_data(job, 0);
        const c32_info *output = c32_info_at(c32_info_get(c32_job_report(job), "outputs"), 0);
        print_place("Found", (int)(peak % SAMPLES), (int)(peak / SAMPLES));
        printf(", %.1f dB over the background, on %s.\n", *(const float *)c32_job_data(job, 1),
               c32_info_text(c32_info_get(output, "device")));
        found = peak == TARGET_BIN * SAMPLES + TARGET_CELL;
        found &= !map_path || save_map(map_path, c32_job_data(job, 2));
    } else {
        fprintf(stderr, "%s\n", c32_error());
    }
    c32_request_free(request);
    c32_graph_free(graph);
    return found;
}

int main(int argc, char **argv)
{
    make_echo();
    print_place("Hid", TARGET_CELL, TARGET_BIN);
    printf(", %.0f dB under the noise and %.0f dB under the clutter.\n",
           20 * log10(NOISE_COUNTS / TARGET_COUNTS), 20 * log10(CLUTTER_COUNTS / TARGET_COUNTS));

    c32_conn *conn = c32_conn_new();
    c32_status status = c32_connect_private(conn, NULL);
    if (status != C32_OK)
        fprintf(stderr, "%s\n", c32_error());
    bool found = status == C32_OK && search(conn, argc > 1 ? argv[1] : NULL);
    c32_conn_free(conn);
    return found ? EXIT_SUCCESS : EXIT_FAILURE;
}
