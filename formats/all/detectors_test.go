package all

import (
	"math"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

func TestDetectorHeadersGivePixelSizeAndAttrs(t *testing.T) {
	for _, c := range []struct {
		fixture string
		metres  float64
		attr    string
	}{
		{"blo/u1.blo", 1.0 / 4000, `"scan_step_nm":[2.5,2.5]`},
		{"dm/scan.dm4", 0.5e-6, `"tags":{"Stage":[1.0,2.0]}`},
		{"dm/big.dm3", 0.5e-6, `"name":"sample"`},
		{"empad/acquire.xml", 0, `"exposure_time":1.5`},
		{"frms6/plain/x.hdr", 0, `"scan_shape":[2,3]`},
		{"mib/set/scan2.mib", 0, `"Chip Mode":"SPM"`},
		{"mrc/int16-big.mrc", 1.5e-10, `"labels":["a fixture"]`},
		{"seq/v5.seq", 0, `"frame_rate_hz":40.0`},
		{"ser/scan.ser", 2e-9, `"unit":"m"`},
		{"tvips/scan_000.tvips", 15.5e-6, `"recorded_frames":10,"scan_start":2`},
	} {
		t.Run(c.fixture, func(t *testing.T) {
			place, err := source.NewLocal(source.LocalOptions{}).Locate(t.Context(), testenv.Testdata("detectors/"+c.fixture))
			if err != nil {
				t.Fatal(err)
			}
			ds, err := formattest.Env(Formats...).Open(t.Context(), formats.Input{Place: place}, "")
			if err != nil {
				t.Fatal(err)
			}
			a := ds.(*formats.Array)
			if a.Data.PixelSize()[0] != a.Data.PixelSize()[1] || math.Abs(a.Data.PixelSize()[0]-c.metres) > 1e-6*c.metres {
				t.Errorf("pixel size %v, want %v", a.Data.PixelSize(), c.metres)
			}
			if attrs := string(value.Document(a.Data.Attrs())); !strings.Contains(attrs, c.attr) || strings.Contains(attrs, "pixel_size_m") != (c.metres > 0) {
				t.Errorf("attrs %s lack %s or the pixel size", attrs, c.attr)
			}
		})
	}
}
