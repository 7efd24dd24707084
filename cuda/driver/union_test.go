package driver_test

import (
	"fmt"

	"github.com/gustgpu/gust/cuda/driver"
)

// A union's members are reached through its methods, and share their storage.
func ExampleLaunchAttribute() {
	attribute := driver.LaunchAttribute{ID: driver.LaunchAttributeClusterDimension}
	*attribute.Value.ClusterDim() = driver.LaunchAttributeValueClusterDim{X: 2, Y: 1, Z: 1}
	fmt.Println(*attribute.Value.ClusterDim(), *attribute.Value.Priority())
	// Output: {2 1 1} 2
}
