"""All that skilltune asks of litellm: calls, prices, a tokenizer's file, and translation between providers' APIs.

No other package imports it. These go beyond its documented API, and are why its minor version is pinned:

- `Logging`, which is subclassed to skip the search for a price that it lacks. That is a third of its work on a call.
- The translators behind its Anthropic and Responses endpoints. The documented entry points would also make the call,
  outside our budget, and act on a request's own tools and addresses, outside the sandbox.
- The folder of its copy of a tiktoken encoding, so that counting tokens needs no network.
- Its HTTP client, errors, Anthropic credentials and usage, so that a request which is passed through goes as others do.
- Its readings of Gemini's tools, usage, finish reasons and levels of thinking.
- The headers on its errors, which hold a provider's Retry-After.
- Its table of finish reasons, since it reports "tool_calls" for a reply that a filter broke off after one.
- The body in its log of a call to the Responses API, since it turns a refusal there into empty text.
"""
