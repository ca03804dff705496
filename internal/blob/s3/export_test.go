package s3

var ReplyTimeout = &replyTimeout
