# The JSON API: every unary RPC of summary.v1, at its gRPC path.
type: google.api.Service
config_version: 3
http:
  rules:
    - selector: summary.v1.SummaryService.CreateSummary
      post: /summary.v1.SummaryService/CreateSummary
      body: "*"
    - selector: summary.v1.SummaryService.GetSummary
      post: /summary.v1.SummaryService/GetSummary
      body: "*"
    - selector: summary.v1.SummaryService.ListSummaries
      post: /summary.v1.SummaryService/ListSummaries
      body: "*"
    - selector: summary.v1.SummaryService.DeleteSummary
      post: /summary.v1.SummaryService/DeleteSummary
      body: "*"
    - selector: summary.v1.SummaryService.Update
      post: /summary.v1.SummaryService/Update
      body: "*"
    - selector: summary.v1.SummaryService.GetProducer
      post: /summary.v1.SummaryService/GetProducer
      body: "*"
    - selector: summary.v1.SummaryService.Query
      post: /summary.v1.SummaryService/Query
      body: "*"
    - selector: summary.v1.SummaryService.QuerySeries
      post: /summary.v1.SummaryService/QuerySeries
      body: "*"
    - selector: summary.v1.SummaryService.QueryOutliers
      post: /summary.v1.SummaryService/QueryOutliers
      body: "*"
    - selector: summary.v1.SummaryService.ListLabelValues
      post: /summary.v1.SummaryService/ListLabelValues
      body: "*"
    - selector: summary.v1.SummaryService.ForgetOrigin
      post: /summary.v1.SummaryService/ForgetOrigin
      body: "*"
    - selector: summary.v1.SummaryService.AlterSummary
      post: /summary.v1.SummaryService/AlterSummary
      body: "*"
    - selector: summary.v1.SummaryService.EraseCells
      post: /summary.v1.SummaryService/EraseCells
      body: "*"
    - selector: summary.v1.ClusterService.DistributedMedian
      post: /summary.v1.ClusterService/DistributedMedian
      body: "*"
    - selector: summary.v1.ClusterService.MergePeers
      post: /summary.v1.ClusterService/MergePeers
      body: "*"
    - selector: summary.v1.ClusterService.ListPeers
      post: /summary.v1.ClusterService/ListPeers
      body: "*"
    - selector: summary.v1.FeedService.Ingest
      post: /summary.v1.FeedService/Ingest
      body: "*"
    - selector: summary.v1.FeedService.ListFeeds
      post: /summary.v1.FeedService/ListFeeds
      body: "*"
    - selector: summary.v1.ClusterService.ListUpstreams
      post: /summary.v1.ClusterService/ListUpstreams
      body: "*"
    - selector: summary.v1.ClusterService.Sync
      post: /summary.v1.ClusterService/Sync
      body: "*"
