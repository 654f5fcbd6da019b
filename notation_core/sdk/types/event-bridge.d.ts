// The types of helpers/event-bridge.ts. The rest of the module is in services.d.ts.
declare module "@notation/aws/event-bridge" {
  export type RateUnit = "minute" | "minutes" | "hour" | "hours" | "day" | "days";

  export type Timing =
    | { readonly rate: { readonly value: number; readonly unit: RateUnit } }
    | { readonly cron: string }
    | { readonly once: string };

  export function rate(value: number, unit: RateUnit): Timing;
  /** EventBridge's six fields, in UTC: `cron("0 3 * * ? *")`. */
  export function cron(expression: string): Timing;
  /** A Date, or a time in ISO 8601. */
  export function once(time: Date | string): Timing;
}
