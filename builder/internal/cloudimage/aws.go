package cloudimage

import (
	"context"
	"io"

	"github.com/imgctl/imgctl/internal/disk"
	"github.com/imgctl/imgctl/internal/disk/sparse"
	"github.com/imgctl/imgctl/internal/disk/vmdk"
)

var aws = Format{
	Name:     "aws",
	Suffix:   ".aws.vmdk",
	DiskSize: disk.DefaultSize,
	Encode:   streamer(writeVMDK).encode,
	Import:   importAWS,
}

func writeVMDK(ctx context.Context, w io.Writer, src sparse.Source, about About) error {
	return vmdk.Write(ctx, w, src, about.contentID())
}

// importAWS imports a snapshot, because import-image takes only systems that it knows, and alters them.
func importAWS(path string, about About) string {
	const wait = `aws ec2 wait snapshot-imported --import-task-ids "$task"`
	return script(path, about, []setting{{"BUCKET", "an S3 bucket that the role vmimport can read"}},
		`aws s3 cp "$file" "s3://$BUCKET/$name.vmdk"`,
		wrapped(`task=$(aws ec2 import-snapshot --description "$name" --query ImportTaskId --output text`,
			`--disk-container "Format=VMDK,UserBucket={S3Bucket=$BUCKET,S3Key=$name.vmdk}")`),
		// One wait gives up after ten minutes.
		wrapped(wait+" ||", wait),
		wrapped(`snapshot=$(aws ec2 describe-import-snapshot-tasks --import-task-ids "$task"`,
			`--query 'ImportSnapshotTasks[0].SnapshotTaskDetail.SnapshotId' --output text)`),
		wrapped(`aws ec2 register-image --name "$name" --architecture `+about.byArch("x86_64", "arm64")+` --virtualization-type hvm`,
			`--boot-mode `+about.byArch("uefi-preferred", "uefi")+` --ena-support --imds-support v2.0 --root-device-name /dev/xvda`,
			`--block-device-mappings "DeviceName=/dev/xvda,Ebs={SnapshotId=$snapshot,VolumeType=gp3,DeleteOnTermination=true}"`))
}
