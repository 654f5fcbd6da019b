"""The services that the resource types call, and what a deployer must be allowed in each."""

from __future__ import annotations

from typing import TYPE_CHECKING

from notation_core.cloud.providers.aws.calls import Service

if TYPE_CHECKING:
    from types_boto3_apigatewayv2 import ApiGatewayV2Client
    from types_boto3_dynamodb import DynamoDBClient
    from types_boto3_events import EventBridgeClient
    from types_boto3_iam import IAMClient
    from types_boto3_lambda import LambdaClient
    from types_boto3_logs import CloudWatchLogsClient
    from types_boto3_s3 import S3Client
    from types_boto3_sqs import SQSClient

dynamodb: Service[DynamoDBClient] = Service(
    "dynamodb",
    reads="DescribeContinuousBackups DescribeTable DescribeTimeToLive ListTagsOfResource",
    changes="""CreateTable DeleteTable TagResource UntagResource UpdateContinuousBackups
    UpdateTable UpdateTimeToLive""",
)

events: Service[EventBridgeClient] = Service(
    "events",
    reads="DescribeEventBus DescribeRule ListTagsForResource ListTargetsByRule",
    changes="""CreateEventBus DeleteEventBus DeleteRule EnableRule PutRule PutTargets RemoveTargets
    TagResource UntagResource""",
)

gateway: Service[ApiGatewayV2Client] = Service(
    "apigatewayv2",
    reads="GET",
    changes="DELETE PATCH POST",
    iam_prefix="apigateway",
)

iam: Service[IAMClient] = Service(
    "iam",
    reads="GetRole GetRolePolicy ListAttachedRolePolicies ListRolePolicies",
    changes="""CreateRole DeleteRole DeleteRolePermissionsBoundary DeleteRolePolicy
    DetachRolePolicy PutRolePermissionsBoundary PutRolePolicy TagRole UntagRole
    UpdateAssumeRolePolicy""",
)

lambda_: Service[LambdaClient] = Service(
    "lambda",
    reads="""GetAlias GetEventSourceMapping GetFunction GetFunctionEventInvokeConfig
    GetFunctionUrlConfig GetPolicy GetProvisionedConcurrencyConfig ListAliases
    ListEventSourceMappings ListFunctions ListTags ListVersionsByFunction""",
    changes="""AddPermission CreateAlias CreateEventSourceMapping CreateFunction DeleteAlias
    DeleteEventSourceMapping DeleteFunction DeleteFunctionConcurrency PublishVersion
    PutFunctionConcurrency RemovePermission TagResource UpdateAlias UpdateEventSourceMapping
    UpdateFunctionCode UpdateFunctionConfiguration CreateFunctionUrlConfig DeleteFunctionUrlConfig
    UpdateFunctionUrlConfig PutFunctionEventInvokeConfig DeleteFunctionEventInvokeConfig
    PutProvisionedConcurrencyConfig DeleteProvisionedConcurrencyConfig UntagResource""",
    not_found=("ProvisionedConcurrencyConfigNotFoundException",),
)

logs: Service[CloudWatchLogsClient] = Service(
    "logs",
    reads="DescribeLogGroups ListTagsForResource",
    changes="""CreateLogGroup DeleteLogGroup DeleteRetentionPolicy PutRetentionPolicy
    TagResource UntagResource""",
)

s3: Service[S3Client] = Service(
    "s3",
    reads="""GetBucketTagging GetBucketVersioning GetObject ListAllMyBuckets ListBucket
    ListBucketVersions GetBucketCORS GetBucketNotification GetEncryptionConfiguration
    GetLifecycleConfiguration""",
    changes="""CreateBucket DeleteBucket DeleteObject DeleteObjectVersion PutBucketTagging
    PutBucketVersioning PutObject PutBucketCORS PutBucketNotification PutEncryptionConfiguration
    PutLifecycleConfiguration""",
    not_found=(
        "NoSuchCORSConfiguration",
        "NoSuchLifecycleConfiguration",
        "ServerSideEncryptionConfigurationNotFoundError",
    ),
)

sqs: Service[SQSClient] = Service(
    "sqs",
    reads="GetQueueAttributes GetQueueUrl ListQueueTags ListQueues",
    changes="CreateQueue DeleteQueue SetQueueAttributes TagQueue UntagQueue",
)
